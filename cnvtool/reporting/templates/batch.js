const $ = (selector) => document.querySelector(selector);
const body = $("#cases tbody");
const rows = [...body.rows];
const natural = new Intl.Collator(undefined, { numeric: true });
let limit = PAGE;

// Laying out thousands of rows takes seconds, so only the first matches are shown.
function refresh() {
  const text = $("#search").value.trim().toLowerCase();
  const status = $("#status").value;
  let matches = 0;
  for (const row of rows) {
    const match = (!status || row.className === status) && (!text || row.textContent.toLowerCase().includes(text));
    row.hidden = !match || ++matches > limit;
  }
  $("#shown").textContent = `${Math.min(matches, limit)} of ${matches} shown`;
  $("#more").hidden = matches <= limit;
}

function sortBy(heading) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  rows.sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    return direction * (a.dataset.number ? a.dataset.number - b.dataset.number : natural.compare(a.textContent, b.textContent));
  });
  body.replaceChildren();
  for (const row of rows) body.append(row);
  refresh();
}

function show(event) {
  if (event.type === "keydown" && event.key !== "Enter") return;
  event.preventDefault();
  $("dialog div").replaceChildren(event.target.closest("tr").querySelector("template").content.cloneNode(true));
  $("dialog").showModal();
}

$("#cases thead").onclick = (event) => sortBy(event.target.closest("th"));
$("#search").oninput = $("#status").onchange = () => { limit = PAGE; refresh(); };
$("#more").onclick = () => { limit *= 3; refresh(); };
$("#close").onclick = () => $("dialog").close();
body.onclick = body.onkeydown = show;
refresh();

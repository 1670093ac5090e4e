import numpy as np
import pytest
from samples import bscan, dicom

import cnvtool
from cnvtool.subtype.analysis import decide
from cnvtool.subtype.finding import SubtypeFinding
from cnvtool.subtype.pooling import pool_frames
from cnvtool.vocabulary import Status

THRESHOLDS = {"no_cnv": 0.17, "cnv": 0.8, "type": 0.8, "untypable": 0.5}


def frame(cnv, types=(0.4, 0.3, 0.3), untypable=0):
    return decide(np.array(types), cnv, untypable, THRESHOLDS)


NORMAL, TYPE1, TYPE2 = frame(0.01), frame(0.99, (0.96, 0.01, 0.03)), frame(0.99, (0.02, 0.94, 0.04))


def pooled(*frames):
    answer = pool_frames(frames, THRESHOLDS)
    return answer.subtype or answer.status


def test_any_doubt_withholds_the_type_but_keeps_the_lean():
    sure = (0.96, 0.01, 0.03)
    for finding in (frame(0.5, sure), frame(0.99), frame(0.99, sure, untypable=0.7)):
        assert (finding.status, finding.subtype, len(finding.probabilities)) == ("uncertain", None, 3)


def test_both_parts_in_different_frames_make_a_mixed_lesion():
    answer = pool_frames([NORMAL] * 20 + [TYPE1] * 6 + [TYPE2] * 3, THRESHOLDS)
    assert answer.subtype == "mixed"
    assert sum(answer.probabilities.values()) == pytest.approx(1, abs=1e-3)
    assert {20, 26} <= set(answer.deciding_frames)


def test_a_frame_of_unclear_type_can_still_prove_the_second_part():
    assert pooled(*[TYPE1] * 5, frame(0.99, (0.02, 0.5, 0.48))) == "mixed"
    assert pooled(*[TYPE1] * 5, frame(0.99, (0.6, 0.02, 0.38))) == "type1"


def test_one_dissenting_frame_among_many_is_doubt_not_a_mixed_lesion():
    assert pooled(*[TYPE1] * 30) == "type1"
    assert pooled(*[TYPE1] * 30, TYPE2) == "uncertain"


def test_scattered_faint_frames_are_chance_but_neighbours_are_not():
    assert pooled(*([NORMAL] * 31 + [frame(0.45)]) * 4) == "no_cnv"
    assert pooled(*[NORMAL] * 126, frame(0.45), frame(0.45)) == "uncertain"
    assert pooled(*[NORMAL] * 127, frame(0.95)) == "uncertain"


@pytest.mark.parametrize("status", [Status.ERROR, Status.UNGRADABLE])
def test_unread_frames_never_give_no_cnv(status):
    unread = SubtypeFinding(status, "why")
    assert [pooled(NORMAL, unread), pooled(TYPE1, unread), pooled(unread, unread)] == ["uncertain", "type1", status]


@pytest.mark.parametrize("place", [0, 7])
def test_a_lesion_in_the_first_or_last_frame_is_found(tmp_path, place):
    frames = [bscan("type1") if index == place else bscan("normal", index) for index in range(8)]
    result = cnvtool.classify_subtype(dicom(tmp_path / "volume.dcm", frames))
    assert result.subtype == "type1" and place in result.deciding_frames
    assert [each.status == "ok" for each in result.frames] == [index == place for index in range(8)]
    assert result.frames == cnvtool.classify_subtype(np.array(frames)).frames


def test_a_volume_assembled_from_real_normal_scans_stays_negative(real_data):
    from cnvtool.imaging import resize
    from cnvtool.scans.formats import read_pixels

    files = sorted((real_data / "bscans" / "validation").glob("NORMAL*"))
    frames = [resize(read_pixels(files[index % len(files)]), (496, 512)) for index in range(128)]
    assert cnvtool.classify_subtype(np.array(frames)).status == "no_cnv"

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cnvtool.imaging import resize, to_grey
from cnvtool.scans.panels import Box, find_panels, is_quartered
from cnvtool.scans.scan import UngradableError
from cnvtool.scans.slabs import load_slab
from cnvtool.simulation.fields import clouds

MARGINS = st.tuples(*[st.integers(0, 90)] * 4)
NOISE = np.random.default_rng(0).integers(20, 200, (120, 120), np.uint8)


def padded(image, margins, level):
    top, left, bottom, right = margins
    return np.pad(image, ((top, bottom), (left, right)), constant_values=level)


@given(MARGINS, st.integers(0, 255))
def test_any_padding_is_cut_away(margins, level):
    picture = padded(NOISE, margins, level)
    [box] = find_panels(picture, seam_axes=(0, 1))
    assert np.array_equal(box.cut(picture), NOISE)


@given(MARGINS, st.sampled_from([0, 128, 255]))
def test_a_mask_of_a_padded_slab_goes_back_to_its_place(margins, level):
    slab = load_slab(padded(NOISE, margins, level))
    assert np.array_equal(slab.image, NOISE)
    assert np.array_equal(slab.restore(NOISE > 99), padded(NOISE > 99, margins, False))
    assert np.array_equal(slab.read_mask(padded(NOISE > 99, margins, False)), NOISE > 99)


def test_a_seam_splits_but_a_marker_line_does_not():
    joined = np.tile(np.hstack([NOISE, NOISE // 5]), (4, 1))
    assert find_panels(joined, seam_axes=(1,)) == [Box(0, 0, 480, 120), Box(0, 120, 480, 240)]
    marked = NOISE.copy()
    marked[2:, 60] = 255
    assert find_panels(marked, seam_axes=(1,)) == [Box.whole(marked)]


def test_the_corner_of_a_tilted_scan_is_not_taken_for_padding():
    picture = np.tile(NOISE, (2, 4))
    picture[np.add.outer(np.arange(240), np.arange(480) / 2) < 250] = 255
    assert find_panels(np.pad(picture, ((20, 0), (0, 0)), constant_values=255))[0].top == 20 + 11


def test_four_slabs_without_gutters_are_refused_unless_known_to_be_one():
    quartered = np.block([[NOISE, NOISE // 2], [NOISE // 3, NOISE]])
    with pytest.raises(UngradableError, match="several panels"):
        load_slab(quartered)
    assert np.array_equal(load_slab(quartered, simulated=True).image, quartered)


def test_four_slabs_of_one_brightness_are_told_by_their_texture():
    rng = np.random.default_rng(0)
    tiles = [to_grey(0.4 + 0.1 * clouds(rng, (200, 200), 5)) for _ in range(4)]
    assert is_quartered(np.block([tiles[:2], tiles[2:]])) and not any(map(is_quartered, tiles))


@pytest.mark.parametrize("side", [128, 192, 304])
def test_jpeg_blocks_that_meet_at_the_centre_are_no_seams(eye, side):
    saved = cv2.imencode(".jpg", resize(eye.outer, (side, side)), (cv2.IMWRITE_JPEG_QUALITY, 50))[1]
    assert not is_quartered(cv2.imdecode(saved, cv2.IMREAD_GRAYSCALE))


def test_blink_lines_and_black_backgrounds_are_not_cropped(eye):
    blinked = eye.outer.copy()
    blinked[100:106] = 0
    assert not load_slab(blinked).cropped
    assert not load_slab(eye.outer * eye.lesion).cropped

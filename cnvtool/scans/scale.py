"""Millimetres per pixel, from the few sources that can be trusted."""

FOV_RANGE_MM = (0.5, 30.0)  # from a tight crop to a wide-field montage

"""Shades of the product's colour that stay readable, by WCAG's measure of contrast."""

from colorsys import hls_to_rgb, rgb_to_hls
from functools import lru_cache
from typing import NamedTuple

Rgb = tuple[int, ...]

MIN_CONTRAST = 4.5

_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
# In each theme, the background of `theme.css` that is nearest to its text.
_LIGHT_PAGE, _DARK_PAGE = (0xF3, 0xF4, 0xF6), (0x23, 0x2A, 0x36)
# The strongest tint of a shade on which that shade is written, and how much a button darkens under the pointer.
_TINT, _HOVER = 0.13, 0.15


class Palette(NamedTuple):
    # A button, and the text on it.
    fill: str
    on_fill: str
    # Text and links in the light theme, and in the dark one.
    on_light: str
    on_dark: str


def _luminance(color: Rgb) -> float:
    red, green, blue = (c / 255 / 12.92 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in color)
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


def _readable(text: Rgb, background: Rgb) -> bool:
    darker, lighter = sorted(map(_luminance, (text, background)))
    return (lighter + 0.05) / (darker + 0.05) >= MIN_CONTRAST


def _mixed(base: Rgb, other: Rgb, share: float) -> Rgb:
    return tuple(round(one + (two - one) * share) for one, two in zip(base, other, strict=True))


def _shade_for(color: Rgb, page: Rgb, toward_lightness: int) -> Rgb:
    """The nearest shade of the same hue that can be read on the page. The last one tried is black or white."""
    hue, lightness, saturation = rgb_to_hls(*(channel / 255 for channel in color))
    steps = (lightness + (toward_lightness - lightness) * step / 100 for step in range(101))
    shades = (tuple(round(channel * 255) for channel in hls_to_rgb(hue, step, saturation)) for step in steps)
    return next(shade for shade in shades if _readable(shade, _mixed(page, shade, _TINT)))


@lru_cache(maxsize=16)
def palette(hex_color: str) -> Palette:
    color = tuple(bytes.fromhex(hex_color[1:]))
    on_light, on_dark = _shade_for(color, _LIGHT_PAGE, 0), _shade_for(color, _DARK_PAGE, 1)
    button: tuple[Rgb, Rgb]
    if _readable(_WHITE, color):
        button = color, _WHITE
    elif _readable(_BLACK, _mixed(color, _BLACK, _HOVER)):
        button = color, _BLACK
    else:
        button = on_light, _WHITE
    return Palette(*(f"#{bytes(each).hex()}" for each in (*button, on_light, on_dark)))

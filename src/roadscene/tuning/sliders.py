"""A window in which the settings are changed by hand."""

from matplotlib.figure import Figure
from matplotlib.widgets import Slider

from roadscene.colors import color_disparity
from roadscene.config import StereoConfig, limits
from roadscene.errors import RoadsceneError
from roadscene.evaluation.metrics import StereoScore
from roadscene.stereo import StereoMatcher
from roadscene.tuning.search import CANDIDATES, Pair


class SliderWindow:
    def __init__(self, figure: Figure, settings: StereoConfig, pairs: list[Pair]) -> None:
        self.settings, self._pairs, self._figure = settings, pairs, figure
        names = dict.fromkeys(
            ("disparities", *CANDIDATES[settings.matcher], *["min_margin"] * (settings.matcher == "fast"))
        )
        self._view, *rows = figure.subplots(2 + len(names), 1, height_ratios=[14] + [1] * (1 + len(names)))
        self.sliders = {"frame": Slider(rows[0], "frame", 1, max(len(pairs), 2), valinit=1, valstep=1)}
        for axes, name in zip(rows[1:], names, strict=True):
            low, high = limits(StereoConfig.model_fields[name]) or (0, 1)
            step = 16 if name == "disparities" else 1
            self.sliders[name] = Slider(
                axes, name, step * -(-low // step), min(high, 1000), valinit=getattr(settings, name), valstep=step
            )
        for slider in self.sliders.values():
            slider.on_changed(self._show)
        self._show()

    def _show(self, _: float = 0) -> None:
        values = {name: int(slider.val) for name, slider in self.sliders.items()}
        pair = self._pairs[min(values.pop("frame"), len(self._pairs)) - 1]
        self.settings, score = self.settings.model_copy(update=values), StereoScore()
        disparity = StereoMatcher(self.settings)(pair.left, pair.right).pixels
        score.add(disparity, pair.truth)
        self._view.clear()
        self._view.imshow(color_disparity(disparity))
        self._view.set_title("D1 {d1} %, density {density} %. Close the window to save.".format(**score.scores()))
        self._view.set_axis_off()
        self._figure.canvas.draw_idle()


def choose_by_hand(settings: StereoConfig, pairs: list[Pair]) -> StereoConfig:
    from matplotlib import pyplot

    figure = pyplot.figure("roadscene tune", (12, 7), layout="constrained")
    if figure.canvas.required_interactive_framework is None:
        raise RoadsceneError(
            "--interactive needs a display, and Tk (python3-tk) or Qt; without it, `tune` searches by itself"
        )
    window = SliderWindow(figure, settings, pairs)
    pyplot.show()
    return window.settings

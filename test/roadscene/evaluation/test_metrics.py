import numpy as np

from roadscene.evaluation.metrics import CompletionScore, DepthScore, SegmentationScore, StereoScore


def test_d1_fills_holes_from_the_background_and_needs_both_errors():
    score = StereoScore()
    score.add(np.array([[10, 0, 104, 14, 50]], np.float32), np.array([[10, 10, 100, 10, 0]], np.float32))
    assert score.scores() == {"d1": 25.0, "epe": 2.0, "density": 75.0}


def test_depth_counts_a_hole_as_zero_and_averages_over_frames():
    score = DepthScore()
    score.add(np.array([[0.0, 24, 9]]), np.array([[3.0, 20, 0]]))
    score.add(np.array([[5.0]]), np.array([[5.0]]))
    assert (score.scores()["mae"], score.scores()["rmse"]) == (1750, round(1000 * np.sqrt(12.5) / 2, 1))
    assert score.scores()["ranges"]["20-40 m"] == {"rmse": 4000, "mae": 4000, "density": 100}


def test_miou_covers_only_the_classes_in_the_truth():
    score = SegmentationScore(["a", "b", "c"])
    score.add(np.array([0, 0, 2, 1, 255, 1]), np.array([0, 0, 0, 1, 1, 255]))
    assert score.scores()["classes"]["a"] == {"iou": 66.67, "accuracy": 66.67, "precision": 100}
    assert (score.scores()["miou"], score.scores()["accuracy"]) == (58.33, 60)


def test_completion_by_both_protocols():
    truth, labels = (
        np.array(column, np.uint8).reshape(1, 1, -1) for column in ([9, 9, 0, 255, 254, 1, 0], [9, 0, 9, 9, 13, 1, 1])
    )
    accumulated, official = CompletionScore(), CompletionScore(official=True)
    for score in (accumulated, official):
        score.add(labels, truth)
    expected = {"iou": 50, "upper_iou": 50, "precision": 60, "recall": 75, "miou": 75}
    assert {name: accumulated.scores()[name] for name in expected} == expected
    assert official.scores()["miou"] == round((100 / 3 + 50) / 19, 2)

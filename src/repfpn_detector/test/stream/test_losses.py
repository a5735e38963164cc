from repfpn_detector.stream.losses import Losses


def after(losses, numbers, publishers):
    for number in numbers:
        losses.arrived(number)
    return losses.settle(publishers)


def test_a_loss_that_dds_reports_and_that_leaves_a_gap_counts_once():
    losses = Losses()
    assert after(losses, [], ["camera"]) == 0
    losses.report(2)
    assert after(losses, [1, 4, 10], ["camera"]) == 7
    assert after(losses, [11], ["camera"]) == 0


def test_the_numbers_of_another_publisher_are_no_gap():
    losses = Losses()
    after(losses, [], ["old"])
    assert after(losses, [1, 2], ["old"]) == 0
    assert after(losses, [3, 900, 4], ["old", "new"]) == 0
    assert after(losses, [5, 901, 6], ["new"]) == 0
    assert after(losses, [902, 904], ["new"]) == 1


def test_without_numbers_the_reports_of_dds_still_count():
    losses = Losses()
    losses.report(3)
    assert after(losses, [None, None], ["camera"]) == 3


def test_a_count_that_has_wrapped_round_leaves_the_gaps_to_tell():
    losses = Losses()
    after(losses, [], ["camera"])
    losses.report(2**64 - 2**31)
    assert after(losses, [1, 4], ["camera"]) == 2

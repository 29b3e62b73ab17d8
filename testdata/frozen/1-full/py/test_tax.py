import tax


def test_rate():
    assert tax.rate() == 0.2


def test_total():
    assert tax.Invoice().total(10) == 12

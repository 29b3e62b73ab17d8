def total(prices):
    return sum(prices)

def shipping(amount):
    return 0 if amount >= 50 else 5

import time, unittest
import shop

class Shop(unittest.TestCase):
    def test_total(self):
        time.sleep(2)  # stands for a slow test
        self.assertEqual(shop.total([20, 30]), 50)

    def test_free_shipping(self):
        self.assertEqual(shop.shipping(50), 0)

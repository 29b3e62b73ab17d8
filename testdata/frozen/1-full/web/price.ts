export interface Price {
  cents: number;
  currency?: "EUR" | "USD";
}

/** Writes a price with two decimals. */
export function format(price: Price): string {
  return `${(price.cents / 100).toFixed(2)} ${price.currency ?? "EUR"}`;
}

export class Cart<T extends Price> {
  private items: T[] = [];

  total(): number {
    return this.items.reduce((sum, item) => sum + item.cents, 0); // in cents
  }
}

/** PostgreSQL's units for settings, each family from the smallest to the largest. */
const TIME = { us: 1, ms: 1000, s: 1_000_000, min: 60_000_000, h: 3_600_000_000, d: 86_400_000_000 };
const MEMORY = { B: 1, kB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30, TB: 2 ** 40 };
const SIZES = { ...TIME, ...MEMORY };

export type Unit = keyof typeof SIZES;

const familyOf = (unit: Unit): Unit[] => Object.keys(unit in TIME ? TIME : MEMORY) as Unit[];

export const convert = (value: number, from: Unit, to: Unit): number =>
  Number(((value * SIZES[from]) / SIZES[to]).toPrecision(15));

/**
 * Reads text such as "2", "500us" or "1.5 GB" as a number in `valueUnit`. A bare number is in `defaultUnit`.
 * Returns null for anything else, including a unit of the wrong family.
 */
export function parseQuantity(text: string, defaultUnit?: Unit, valueUnit = defaultUnit): number | null {
  const match = /^(\d+\.?\d*|\.\d+)\s*([a-z]*)$/i.exec(text.trim());
  if (!match) return null;
  const [, digits, suffix] = match;
  if (!valueUnit) return suffix ? null : Number(digits);
  const unit = suffix ? familyOf(valueUnit).find((name) => name.toLowerCase() === suffix.toLowerCase()) : defaultUnit;
  if (!unit) return null;
  const value = convert(Number(digits), unit, valueUnit);
  // PostgreSQL also rounds an amount of memory such as 0.1GB.
  return unit in MEMORY && value >= 1 ? Math.round(value) : value;
}

/** Writes a value in the largest unit in which it is whole, as SHOW does. */
export function formatQuantity(value: number, unit?: Unit): string {
  const shownUnit = unit && value > 0 && familyOf(unit).findLast((to) => Number.isInteger(convert(value, unit, to)));
  if (!shownUnit) return value.toLocaleString("en-US");
  return `${convert(value, unit, shownUnit).toLocaleString("en-US")} ${shownUnit}`;
}

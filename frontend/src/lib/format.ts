const wholeNumber = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const shortNumber = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

// These are made once. toLocaleString() would make a formatter for each call, which is too slow for long lists.
const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
const localDay = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const zonedTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });

export const count = (value: number): string => wholeNumber.format(value);

export const abbreviated = (value: number): string => shortNumber.format(value);

/** Abbreviates a number of 100 million or more, as in "2.14B". */
export const compact = (value: number): string => (Math.abs(value) < 100_000_000 ? count(value) : abbreviated(value));

export const plural = (value: number, singular: string, pluralForm = `${singular}s`): string =>
  `${count(value)} ${value === 1 ? singular : pluralForm}`;

/** Rounds down, so that 100% always means finished. The small addition keeps 0.29 from reading 28%. */
export const percent = (fraction: number): string => `${count(Math.floor(fraction * 100 + 1e-9))}%`;

export function bytes(value: number): string {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  const scaled = value / 1024 ** power;
  return `${scaled < 10 && power > 1 ? scaled.toFixed(1) : count(scaled)} ${units[power]}`;
}

/** Formats a measured time in up to two units, such as "4 min 10 s". It never rounds up. */
export function duration(seconds: number): string {
  const s = Math.floor(seconds);
  if (seconds < 0.01) return `${(Math.floor(Math.max(seconds, 0) * 10_000) / 10).toFixed(1)} ms`;
  if (seconds < 1) return `${Math.floor(seconds * 1000 + 1e-9)} ms`;
  if (s < 10) return `${(Math.floor(seconds * 10) / 10).toFixed(1)} s`;
  if (s < 60) return `${s} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min ${s % 60} s`;
  if (s < 86_400) return `${Math.floor(s / 3600)} h ${Math.floor(s / 60) % 60} min`;
  return `${Math.floor(s / 86_400)} d ${Math.floor(s / 3600) % 24} h`;
}

export function stopwatch(seconds: number): string {
  const s = Math.floor(Math.max(seconds, 0));
  const twoDigits = (part: number): string => String(part).padStart(2, "0");
  const minutes = Math.floor(s / 60) % 60;
  return s < 3600
    ? `${minutes}:${twoDigits(s % 60)}`
    : `${Math.floor(s / 3600)}:${twoDigits(minutes)}:${twoDigits(s % 60)}`;
}

const AGO_UNITS: [below: number, unitSeconds: number, unit: string][] = [
  [60, 1, "s"],
  [3600, 60, "min"],
  [172_800, 3600, "h"],
];

/** Formats the seconds since a moment, as in "5 min ago". A negative number gives "in 5 min". */
export function ago(seconds: number): string {
  const s = Math.abs(seconds);
  if (s < 5) return "just now";
  const [, unitSeconds, unit] = AGO_UNITS.find(([below]) => s < below) ?? [Infinity, 86_400, "days"];
  const span = `${count(Math.floor(s / unitSeconds))} ${unit}`;
  return seconds < 0 ? `in ${span}` : `${span} ago`;
}

// Date.parse() drops the microseconds, and many vacuums last less than a millisecond.
const microseconds = (at: string): number => Date.parse(at) * 1000 + Number(/\.\d{3}(\d{3})/.exec(at)?.[1] ?? 0);

export const secondsBetween = (from: string, to: string): number => (microseconds(to) - microseconds(from)) / 1e6;

export const moment = (at: string): string => localTime.format(new Date(at));

export const monthAndDay = (at: string | Date): string => localDay.format(new Date(at));

export const momentWithZone = (at: string): string => zonedTime.format(new Date(at));

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** Quotes a part only where a bare one would mislead, so that "a.b".c and a."b.c" differ. */
export const qualified = (...parts: string[]): string =>
  parts.map((part) => (/[."\s]/.test(part) ? `"${part.replaceAll('"', '""')}"` : part)).join(".");

const ROUNDING_STEPS: [below: number, step: number][] = [
  [30, 1],
  [120, 5],
  [600, 10],
  [3600, 60],
  [36_000, 300],
];

/** Formats an estimated time, rounding it more coarsely the longer it is. */
export function roughly(seconds: number): string {
  const step = ROUNDING_STEPS.find(([below]) => seconds < below)?.[1] ?? 3600;
  const rounded = Math.max(Math.round(seconds / step) * step, 1);
  return rounded < 10 ? `${rounded} s` : duration(rounded).replace(/ 0 \w+$/, "");
}

/** Formats a forecast in a single unit, such as "12 days", as the findings do. */
export function distant(seconds: number): string {
  if (seconds >= 100 * 31_536_000) return "over 100 years";
  if (seconds >= 2 * 31_536_000) return `${count(seconds / 31_536_000)} years`;
  if (seconds >= 259_200) return `${count(seconds / 86_400)} days`;
  if (seconds >= 7200) return `${count(seconds / 3600)} h`;
  return seconds >= 120 ? `${count(seconds / 60)} min` : `${count(Math.max(seconds, 1))} s`;
}

/** Formats the time until a deadline, such as "2 h 39 min". Unlike `distant`, it never rounds up. */
export function timeLeft(seconds: number): string {
  const floorTo = (unitSeconds: number): string => distant(seconds - (seconds % unitSeconds));
  if (seconds < 1) return "under 1 s";
  if (seconds < 7200) return floorTo(seconds < 120 ? 1 : 60);
  if (seconds >= 259_200) return floorTo(seconds < 2 * 31_536_000 ? 86_400 : 31_536_000);
  const minutes = Math.floor(seconds / 60) % 60;
  return minutes ? `${floorTo(3600)} ${minutes} min` : floorTo(3600);
}

/** Formats a ratio, with one decimal below 10. */
export const factor = (value: number): string => (value < 9.95 ? value.toFixed(1) : count(value));

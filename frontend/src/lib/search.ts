/** Readers for the query string of a page's URL. Each returns undefined for a value that it does not accept. */
type Reader<Value> = (raw: unknown) => Value | undefined;
type SearchParams<Readers> = { [Key in keyof Readers]?: Readers[Key] extends Reader<infer Value> ? Value : never };

// The router parses ?search=2024 as a number.
export const text: Reader<string> = (raw) =>
  ["string", "number"].includes(typeof raw) && raw !== "" ? String(raw) : undefined;

export const flag: Reader<true> = (raw) => raw === true || undefined;

export const page: Reader<number> = (raw) =>
  typeof raw === "number" && Number.isInteger(raw) && raw > 1 ? raw : undefined;

/** Accepts a duration, or a Unix time up to about the year 2200. */
export const seconds: Reader<number> = (raw) => (typeof raw === "number" && raw >= 0 && raw < 7.2e9 ? raw : undefined);

export const oneOf =
  <const Choice extends string>(...choices: Choice[]): Reader<Choice> =>
  (raw) =>
    choices.find((choice) => choice === raw);

export const period = { from: seconds, to: seconds, last: oneOf("1h", "24h", "7d", "30d") };

/** Builds a route's `validateSearch`. An invalid parameter is dropped, so that the page uses its default. */
export const searchOf =
  <Readers extends Record<string, Reader<unknown>>>(readers: Readers) =>
  (raw: Record<string, unknown>): SearchParams<Readers> =>
    Object.fromEntries(Object.entries(readers).map(([key, read]) => [key, read(raw[key])])) as SearchParams<Readers>;

type Reader<Value> = (raw: unknown) => Value | undefined;
type Read<Readers> = { [Key in keyof Readers]?: Readers[Key] extends Reader<infer Value> ? Value : never };

// The router reads ?search=2024 as a number.
export const text: Reader<string> = (raw) =>
  ["string", "number"].includes(typeof raw) && raw !== "" ? String(raw) : undefined;

export const flag: Reader<true> = (raw) => raw === true || undefined;

export const page: Reader<number> = (raw) =>
  typeof raw === "number" && Number.isInteger(raw) && raw > 1 ? raw : undefined;

/** From none, up to the year 2200 for a time since 1970. */
export const seconds: Reader<number> = (raw) => (typeof raw === "number" && raw >= 0 && raw < 7.2e9 ? raw : undefined);

export const oneOf =
  <const Choice extends string>(...choices: Choice[]): Reader<Choice> =>
  (raw) =>
    choices.find((choice) => choice === raw);

export const period = { from: seconds, to: seconds, last: oneOf("1h", "24h", "7d", "30d") };

/** The URL holds the view. Whatever in it cannot be read falls back to the default. */
export const searchOf =
  <Readers extends Record<string, Reader<unknown>>>(readers: Readers) =>
  (raw: Record<string, unknown>): Read<Readers> =>
    Object.fromEntries(Object.entries(readers).map(([key, read]) => [key, read(raw[key])])) as Read<Readers>;

import type { Run } from "@/api/client";
import { secondsBetween } from "@/lib/format";

/** A place for a card. Successive runs reuse it, so that the cards around it stay where they are. */
export interface CardPlace {
  key: string;
  run: Run;
  endedAtMs: number | null;
}

const MIN_SHOWN_ENDED_MS = 3000;
const KEEP_AT_BOTTOM_MS = 6000;
const KEEP_BETWEEN_CARDS_MS = 20_000;

export function assignPlaces(places: CardPlace[], running: Run[], nowMs: number): CardPlace[] {
  const unplaced = new Map(running.map((run) => [run.id, run]));
  const next = places.map((place): CardPlace => {
    const run = unplaced.get(place.run.id);
    unplaced.delete(place.run.id);
    if (run) return { ...place, run, endedAtMs: null };
    return place.endedAtMs === null
      ? { ...place, run: { ...place.run, ended_at: place.run.observed_at }, endedAtMs: nowMs }
      : place;
  });
  const msSinceEnd = ({ endedAtMs }: CardPlace): number => (endedAtMs === null ? -1 : nowMs - endedAtMs);
  // An ended run stays visible for a moment, though never for longer than it ran.
  const isFree = (place: CardPlace): boolean =>
    msSinceEnd(place) >=
    Math.min(MIN_SHOWN_ENDED_MS, secondsBetween(place.run.started_at, place.run.observed_at) * 1000);
  for (const run of unplaced.values()) {
    const position = next.findIndex(isFree);
    next[position < 0 ? next.length : position] = { key: next[position]?.key ?? run.id, run, endedAtMs: null };
  }
  const last = next.findLastIndex((place) => msSinceEnd(place) < KEEP_AT_BOTTOM_MS);
  return next.filter((place, position) => position <= last && msSinceEnd(place) < KEEP_BETWEEN_CARDS_MS);
}

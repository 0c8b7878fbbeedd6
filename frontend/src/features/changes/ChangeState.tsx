import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { capitalized } from "@/lib/format";
import { Tag, type Tone } from "@/ui/Tag";

type State = Schemas["Change"]["state"];

const TONES: Record<State, Tone> = {
  pending: "active",
  applied: "good",
  unchanged: "plain",
  incomplete: "caution",
  failed: "trouble",
  refused: "caution",
  unconfirmed: "caution",
};

export function ChangeState({ state }: { state: State }): ReactNode {
  return <Tag tone={TONES[state]}>{capitalized(state)}</Tag>;
}

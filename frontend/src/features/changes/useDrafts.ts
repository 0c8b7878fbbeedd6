import { useState } from "react";
import type { Edits } from "./Differences";

interface Drafts {
  /** What has been typed, if it differs from what is stored. An empty string unsets. */
  draftOf: (name: string) => string | undefined;
  edits: Edits;
  type: (name: string, text: string) => void;
  discard: () => void;
}

/**
 * The edits of a form whose stored texts someone else may change meanwhile. A field that is typed back to its stored
 * text is forgotten, so that it does not turn into an edit when that text changes.
 */
export function useDrafts(stored: Record<string, string>): Drafts {
  const [typed, setTyped] = useState<Record<string, string>>({});
  const differing = (texts: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(texts).filter(([name, text]) => name in stored && text !== stored[name]));
  const drafts = differing(typed);
  return {
    draftOf: (name) => drafts[name],
    edits: Object.fromEntries(Object.entries(drafts).map(([name, text]) => [name, text || null])),
    type: (name, text) => setTyped(differing({ ...drafts, [name]: text })),
    discard: () => setTyped({}),
  };
}

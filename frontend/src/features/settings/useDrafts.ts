import { useState } from "react";
import type { Edits } from "@/features/changes/Differences";

/**
 * Holds the edits of a form whose stored values someone else may change meanwhile. A field that is typed back to its
 * stored value is forgotten, so that it does not turn into an edit when the stored value changes.
 */
export function useDrafts(stored: Record<string, string>) {
  const [typed, setTyped] = useState<Record<string, string>>({});
  const differing = (texts: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(texts).filter(([name, text]) => name in stored && text !== stored[name]));
  const drafts = differing(typed);
  return {
    /** Holds what has been typed, where it differs from what is stored. An empty string unsets the value. */
    texts: drafts,
    edits: Object.fromEntries(Object.entries(drafts).map(([name, text]) => [name, text || null])) satisfies Edits,
    setDraft: (name: string, text: string) => setTyped(differing({ ...drafts, [name]: text })),
    discard: () => setTyped({}),
  };
}

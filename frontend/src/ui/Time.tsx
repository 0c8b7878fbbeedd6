import { type ReactNode, useSyncExternalStore } from "react";
import { ago, momentWithZone } from "@/lib/format";

function subscribeToSeconds(notify: () => void): () => void {
  const timer = window.setInterval(notify, 1000);
  return () => window.clearInterval(timer);
}

/** Shows a relative time, with the absolute time in the reader's zone on hover. */
export function Time({ at }: { at: string }): ReactNode {
  const text = useSyncExternalStore(subscribeToSeconds, () =>
    ago(Math.floor(Date.now() / 1000) - Date.parse(at) / 1000),
  );
  return (
    <time dateTime={at} title={momentWithZone(at)}>
      {text}
    </time>
  );
}

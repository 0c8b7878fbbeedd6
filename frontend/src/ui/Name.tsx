import type { ReactNode } from "react";

/**
 * Shows the name of a table, index, server or the like. A name that does not fit wraps and is never cut, because
 * names can differ in any character. Do not put it inside an element that truncates its text.
 */
export function Name({ children }: { children: string }): ReactNode {
  return (
    <span title={children} style={{ whiteSpace: "normal", overflowWrap: "anywhere" }}>
      {children}
    </span>
  );
}

import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { capitalized } from "@/lib/format";
import { Notice } from "@/ui/Notice";

/** Why an ended run did not do its job, if it did not. */
export function RunNotices({ run: { record, slowness } }: { run: Run }): ReactNode {
  return (
    <>
      {record?.reason && (
        <Notice
          tone={record.outcome === "failed" ? "error" : "warning"}
          detail={`${capitalized(record.reason)}${record.sqlstate ? ` (${record.sqlstate})` : ""}.`}
          hint={
            record.pages_total !== null && record.outcome !== "skipped" && "The figures are those that it had reached."
          }
        />
      )}
      {slowness?.horizon && <Notice tone="warning" {...slowness.horizon} />}
    </>
  );
}

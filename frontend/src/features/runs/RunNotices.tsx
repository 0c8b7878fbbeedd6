import type { ReactNode } from "react";
import type { Run } from "@/api/client";
import { capitalized } from "@/lib/format";
import { Notice } from "@/ui/Notice";

/** Says why an ended run did not finish, or removed nothing. */
export function RunNotices({ run: { record, slowness } }: { run: Run }): ReactNode {
  return (
    <>
      {record?.reason && (
        <Notice
          tone={record.outcome === "failed" ? "error" : "warning"}
          detail={`${capitalized(record.reason).replace(/\.$/, "")}${record.sqlstate ? ` (SQLSTATE ${record.sqlstate})` : ""}.`}
          hint={record.pages_total !== null && record.outcome !== "skipped" && "The figures show how far it had come."}
        />
      )}
      {slowness?.horizon && <Notice tone="warning" {...slowness.horizon} />}
    </>
  );
}

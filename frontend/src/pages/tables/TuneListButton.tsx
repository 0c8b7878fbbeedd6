import { type ReactNode, useState } from "react";
import { api } from "@/api/client";
import type { operations } from "@/api/schema";
import { TuneDialog } from "@/features/changes/TuneDialog";
import { DialogButton } from "@/features/DialogButton";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { count } from "@/lib/format";
import { Dialog } from "@/ui/forms/Dialog";
import { Notice } from "@/ui/Notice";

type Filters = NonNullable<operations["list_tables"]["parameters"]["query"]>;

const MAX_TABLES = 2000;

function TuneListDialog({ filters, onClose }: { filters: Filters; onClose: () => void }): ReactNode {
  const list = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/tables",
    { params: { path: { server_id: useServerId() }, query: { ...filters, system: false, limit: MAX_TABLES } } },
    { gcTime: 0 },
  );
  // The tables are fixed when the dialog opens, since tuning them may itself change which ones match the filters.
  const [tables, setTables] = useState<string[]>();
  if (!tables && list.data?.total && list.data.total <= MAX_TABLES) setTables(list.data.items.map(({ id }) => id));
  if (tables) return <TuneDialog selection={{ tables }} onClose={onClose} />;
  return (
    <Dialog title="Tune many tables" size={720} onClose={onClose}>
      <Loaded query={list}>
        {({ total }) =>
          total ? (
            <Notice
              tone="info"
              detail={`The list has ${count(total)} tables, and one change can cover at most ${count(MAX_TABLES)}.`}
              hint="Narrow the filters, or create a policy on the Jobs screen."
            />
          ) : (
            <Notice tone="info" detail="The list has no table that can be tuned." hint="Widen the filters." />
          )
        }
      </Loaded>
    </Dialog>
  );
}

/** Tunes the tables on every page of a filtered list, as if each had been selected. */
export function TuneListButton({ filters }: { filters: Filters }): ReactNode {
  return (
    <DialogButton variant="default" dialog={(onClose) => <TuneListDialog filters={filters} onClose={onClose} />}>
      Tune many
    </DialogButton>
  );
}

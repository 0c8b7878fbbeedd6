import { Button } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api } from "@/api/client";
import type { operations } from "@/api/schema";
import { TuneDialog } from "@/features/changes/TuneDialog";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { count } from "@/lib/format";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";

type Filters = NonNullable<operations["list_tables"]["parameters"]["query"]>;

const MOST_TABLES = 2000;

function TuneListDialog({ filters, onClose }: { filters: Filters; onClose: () => void }): ReactNode {
  const list = api.useQuery(
    "get",
    "/api/v1/servers/{server_id}/tables",
    { params: { path: { server_id: useServerId() }, query: { ...filters, system: false, limit: MOST_TABLES } } },
    { gcTime: 0 },
  );
  // The list as it was when the button was pressed: tuning may itself take tables out of it.
  const [tables, setTables] = useState<string[]>();
  if (!tables && list.data?.total && list.data.total <= MOST_TABLES) setTables(list.data.items.map(({ id }) => id));
  if (tables) return <TuneDialog selection={{ tables }} onClose={onClose} />;
  return (
    <Dialog title="Tune many tables" size={720} onClose={onClose}>
      <Loaded query={list}>
        {({ total }) =>
          total ? (
            <Notice
              tone="info"
              detail={`The list has ${count(total)} tables, and one change takes ${count(MOST_TABLES)}.`}
              hint="Narrow the list, or make a policy on the Jobs screen."
            />
          ) : (
            <Notice tone="info" detail="The list has no table that can be tuned." hint="Loosen the filters." />
          )
        }
      </Loaded>
    </Dialog>
  );
}

/** Tunes the tables on every page of a filtered list, as if each had been ticked. */
export function TuneListButton({ filters }: { filters: Filters }): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button variant="default" onClick={() => setOpen(true)}>
        Tune many
      </Button>
      {open && <TuneListDialog filters={filters} onClose={() => setOpen(false)} />}
    </>
  );
}

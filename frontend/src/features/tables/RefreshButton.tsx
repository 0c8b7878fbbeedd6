import { notifications } from "@mantine/notifications";
import { IconRefresh } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { api } from "@/api/client";
import { RoleButton } from "@/features/RoleButton";
import { useServerId } from "@/features/servers/useServer";
import { problemOf } from "@/lib/problem";

/** Reads the server's table statistics now, rather than at the next sweep. */
export function RefreshButton(): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const refresh = api.useMutation("post", "/api/v1/servers/{server_id}/refresh", {
    onError: (error) => {
      const { detail, hint } = problemOf(error);
      notifications.show({ color: "red", title: detail, message: hint });
    },
  });
  return (
    <RoleButton
      variant="default"
      leftSection={<IconRefresh size={15} />}
      loading={refresh.isPending}
      onClick={() => refresh.mutate({ params })}
    >
      Refresh
    </RoleButton>
  );
}

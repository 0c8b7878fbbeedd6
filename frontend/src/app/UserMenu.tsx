import { ActionIcon, Menu, useComputedColorScheme, useMantineColorScheme } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { IconLogout, IconMoon, IconSun, IconUserCircle } from "@tabler/icons-react";
import { useNavigate } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { api, reread } from "@/api/client";
import { useSession } from "@/api/session";
import { problemOf } from "@/lib/problem";

export function UserMenu(): ReactNode {
  const caller = useSession().data?.caller;
  const { setColorScheme } = useMantineColorScheme();
  const other = useComputedColorScheme() === "dark" ? "light" : "dark";
  const navigate = useNavigate();
  const signOut = api.useMutation("delete", "/api/v1/session", {
    onSettled: async (_, error) => {
      // 401 means that the session had already ended.
      if (error && error.status !== 401) {
        notifications.show({ color: "red", title: "You are still signed in.", message: problemOf(error).detail });
      } else {
        await navigate({ to: "/" });
        await reread("/session");
      }
    },
  });
  return (
    <>
      <ActionIcon
        variant="default"
        size={32}
        aria-label={`Use the ${other} theme`}
        onClick={() => setColorScheme(other)}
      >
        {other === "dark" ? <IconMoon size={17} /> : <IconSun size={17} />}
      </ActionIcon>
      <Menu position="bottom-end" width={200}>
        <Menu.Target>
          <ActionIcon variant="default" size={32} aria-label="Account">
            <IconUserCircle size={17} />
          </ActionIcon>
        </Menu.Target>
        <Menu.Dropdown>
          <Menu.Label>
            {caller?.name}, {caller?.role}
          </Menu.Label>
          <Menu.Item leftSection={<IconLogout size={15} />} onClick={() => signOut.mutate({})}>
            Sign out
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
    </>
  );
}

import { Button, Stack, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { useSession } from "@/api/session";
import { PageHeader } from "@/ui/PageHeader";
import { PasswordDialog } from "./PasswordDialog";
import { Tokens } from "./Tokens";
import { Users } from "./Users";

export function SettingsPage(): ReactNode {
  const caller = useSession().data?.caller;
  const [isChangingPassword, setChangingPassword] = useState(false);
  if (!caller) return null;
  return (
    <Stack maw={1080}>
      <PageHeader
        title="Settings"
        answer={`You are ${caller.name}, with the ${caller.role} role.`}
        actions={
          !caller.single_sign_on && (
            <Button variant="default" onClick={() => setChangingPassword(true)}>
              Change password
            </Button>
          )
        }
      />
      {caller.role === "admin" && <Users />}
      <Tokens />
      {caller.role !== "admin" && (
        <Text size="sm" c="dimmed">
          Managing users needs the admin role.
        </Text>
      )}
      {isChangingPassword && <PasswordDialog onClose={() => setChangingPassword(false)} />}
    </Stack>
  );
}

import { Button, Stack } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { useSession } from "@/api/session";
import { PageHeader } from "@/ui/PageHeader";
import { PasswordDialog } from "./PasswordDialog";
import { Tokens } from "./Tokens";
import { Users } from "./Users";

export function SettingsPage(): ReactNode {
  const caller = useSession().data?.caller;
  const [changing, setChanging] = useState(false);
  if (!caller) return null;
  return (
    <Stack maw={1080}>
      <PageHeader
        title="Settings"
        answer={`You are ${caller.name}, with the ${caller.role} role.`}
        actions={
          !caller.single_sign_on && (
            <Button variant="default" onClick={() => setChanging(true)}>
              Change password
            </Button>
          )
        }
      />
      {caller.role === "admin" && <Users />}
      <Tokens most={caller.role} />
      {changing && <PasswordDialog onClose={() => setChanging(false)} />}
    </Stack>
  );
}

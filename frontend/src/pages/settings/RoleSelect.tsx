import { NativeSelect } from "@mantine/core";
import type { ReactNode } from "react";
import { ROLES, type Role } from "@/api/session";

const MAY: Record<Role, string> = {
  viewer: "Sees everything, and changes nothing.",
  operator: "Also changes table settings and runs vacuums.",
  admin: "Also manages servers and users.",
};

export function RoleSelect({
  value,
  most = "admin",
  onChange,
}: {
  value: Role;
  most?: Role;
  onChange: (role: Role) => void;
}): ReactNode {
  return (
    <NativeSelect
      label="Role"
      description={MAY[value]}
      data={ROLES.slice(0, ROLES.indexOf(most) + 1)}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value as Role)}
    />
  );
}

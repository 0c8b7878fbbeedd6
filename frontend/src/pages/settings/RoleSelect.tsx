import type { ReactNode } from "react";
import { ROLES, type Role } from "@/api/session";
import { SelectField } from "@/ui/forms/fields";

const DESCRIPTIONS: Record<Role, string> = {
  viewer: "A viewer sees the servers, but no query text, and changes nothing.",
  operator: "An operator can also see query text, run vacuums, change storage parameters and end sessions.",
  admin: "An admin can also change server settings, drop replication slots, and manage servers and users.",
};

interface Props {
  value: Role;
  maxRole?: Role;
  onChange: (role: Role) => void;
}

export function RoleSelect({ value, maxRole = "admin", onChange }: Props): ReactNode {
  return (
    <SelectField
      name="role"
      label="Role"
      description={DESCRIPTIONS[value]}
      choices={ROLES.slice(0, ROLES.indexOf(maxRole) + 1).map((role) => [role, role])}
      value={value}
      onChange={onChange}
    />
  );
}

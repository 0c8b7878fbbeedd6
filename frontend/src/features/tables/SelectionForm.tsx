import { NativeSelect, SimpleGrid, Text, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { useServer } from "@/features/servers/useServer";
import { plural } from "@/lib/format";

export type Selection = Schemas["SelectionBody"];

export const describeSelection = ({ tables, database, schema, pattern }: Selection): string =>
  [
    tables?.length ? `${plural(tables.length, "chosen table")}, with any partitions` : "Tables",
    pattern && pattern !== "*" && `named ${pattern}`,
    schema && `in schema ${schema}`,
    database ? `in ${database}` : !tables?.length && "in every database",
  ]
    .filter(Boolean)
    .join(" ");

export function SelectionForm({
  value,
  onChange,
}: {
  value: Selection;
  onChange: (next: Selection) => void;
}): ReactNode {
  const names = new Set([
    ...useServer().databases.map(({ name }) => name),
    ...(value.database ? [value.database] : []),
  ]);
  if (value.tables?.length) return <Text size="sm">{describeSelection(value)}.</Text>;
  const field = (key: "database" | "schema" | "pattern") => ({
    value: value[key] ?? "",
    onChange: (event: { currentTarget: { value: string } }) =>
      onChange({ ...value, [key]: event.currentTarget.value || undefined }),
  });
  return (
    <SimpleGrid cols={{ base: 1, xs: 3 }} spacing="sm">
      <NativeSelect label="Database" data={[{ value: "", label: "any" }, ...names]} {...field("database")} />
      <TextInput label="Schema" placeholder="any" maxLength={200} {...field("schema")} />
      <TextInput label="Table name" placeholder="such as events_*" maxLength={200} {...field("pattern")} />
    </SimpleGrid>
  );
}

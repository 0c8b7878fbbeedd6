import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { count, factor, roughly } from "@/lib/format";
import { known } from "@/ui/Figure";
import { Tag } from "@/ui/Tag";
import { type Column, DataTable } from "@/ui/tables/DataTable";

type Figure = Schemas["PlanFigure"];
type Compared = Schemas["ComparedFigure"];

const FORMATS: Record<Figure["name"], (value: number) => string> = {
  peak_dead_rows: count,
  peak_inserted_rows: count,
  vacuums_per_hour: (value) => (value ? factor(value) : "0"),
  running_vacuums_seconds: roughly,
};

function valueColumn<Row extends Figure>(header: string, read: (row: Row) => number | null): Column<Row> {
  return { header, numeric: true, width: "min(120px, 22vw)", cell: (row) => known(read(row), FORMATS[row.name]) };
}

const keyOf = ({ name, label }: Figure): string => `${name} ${label}`;

export function PredictedFigures({ figures }: { figures: Figure[] }): ReactNode {
  const columns: Column<Figure>[] = [
    { header: "Figure", cell: ({ label }) => label },
    { ...valueColumn<Figure>("Measured", (row) => row.measured), from: "sm" },
    valueColumn("Left as it is", (row) => row.without_plan),
    valueColumn("With the plan", (row) => row.with_plan),
  ];
  return <DataTable label="Predicted effect" rows={figures} rowKey={keyOf} columns={columns} />;
}

function Verdict({ figure }: { figure: Compared }): ReactNode {
  if (figure.as_predicted === null) return <Tag>Too soon to judge</Tag>;
  return figure.as_predicted ? <Tag tone="good">As predicted</Tag> : <Tag tone="caution">Missed</Tag>;
}

export function ComparedFigures({ figures }: { figures: Compared[] }): ReactNode {
  const columns: Column<Compared>[] = [
    {
      header: "Figure",
      cell: (figure) => (
        <>
          {figure.label} <Verdict figure={figure} />
        </>
      ),
    },
    { ...valueColumn<Compared>("Measured before", (row) => row.measured), from: "sm" },
    valueColumn("Predicted", (row) => row.with_plan),
    valueColumn("Actual", (row) => row.actual),
  ];
  return <DataTable label="Predicted and actual" rows={figures} rowKey={keyOf} columns={columns} />;
}

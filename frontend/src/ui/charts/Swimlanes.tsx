import { useElementSize } from "@mantine/hooks";
import { type ScaleLinear, scaleLinear } from "d3-scale";
import { type CSSProperties, type ReactNode, useId } from "react";
import { tickLabel, ticks } from "@/lib/timeAxis";
import classes from "./Swimlanes.module.css";

export interface Bar {
  key: string;
  /** Both ends are in seconds from the start of the axis. */
  from: number;
  to: number;
  color: string;
  /** The full name comes first, then shorter forms. The first that fits is drawn, or else the last is shortened. */
  labels: string[];
  description: string;
  look: "active" | "past" | "idle";
}

export interface Lane {
  key: string;
  name: string;
  note: string;
  bars: Bar[];
  status: ReactNode;
}

const HEIGHT = 32;
const BAR_HEIGHT = 24;
const CHARACTER_WIDTH = 6.7;
const TICK_SPACING = 72;
const MIN_KEPT_CHARACTERS = 8;

/**
 * Shortens a label in the middle, because names that begin alike tend to differ at the end. Returns "", which leaves
 * the label to the tooltip, if too little of it would remain or if that could stand for another name in the chart.
 */
export function fitLabel(labels: string[], width: number, chartNames: string[]): string {
  const room = Math.floor((width - 11) / CHARACTER_WIDTH);
  const whole = labels.find((label) => label.length <= room);
  if (whole !== undefined) return whole;
  const label = labels.at(-1);
  const keptLength = room - 1;
  if (!label || keptLength < MIN_KEPT_CHARACTERS) return "";
  // A label that has already lost its start is not cut in a second place.
  const head = label.startsWith("…") ? "" : label.slice(0, Math.floor(keptLength / 2));
  const tail = label.slice(head.length - keptLength);
  const isAmbiguous = chartNames.some((name) => name !== labels[0] && name.startsWith(head) && name.endsWith(tail));
  return isAmbiguous ? "" : `${head}…${tail}`;
}

interface BarProps {
  bar: Bar;
  x: ScaleLinear<number, number>;
  hatch: string;
  chartNames: string[];
}

function BarShape({ bar, x, hatch, chartNames }: BarProps): ReactNode {
  const width = Math.max(x(bar.to) - x(bar.from) - 1.5, 1.5);
  const style = { "--color": bar.color, transform: `translate(${x(bar.from)}px, ${(HEIGHT - BAR_HEIGHT) / 2}px)` };
  return (
    <g className={classes.bar} data-look={bar.look} data-bar={bar.key} style={style as CSSProperties}>
      <title>{bar.description}</title>
      <rect
        width={width}
        height={BAR_HEIGHT}
        rx={4}
        style={bar.look === "idle" ? { fill: `url(#${hatch})` } : undefined}
      />
      <text x={6} y={BAR_HEIGHT / 2}>
        {fitLabel(bar.labels, width, chartNames)}
      </text>
    </g>
  );
}

interface Props {
  lanes: Lane[];
  end: number;
  now?: number;
  /** The bars move at once, without an animation. */
  still?: boolean;
  /** Labels a point of the axis. By default, the label is the time since its start. */
  tick?: (seconds: number) => string;
}

/** Draws lanes of bars on one time axis. Each lane has its name before it and its present state after it. */
export function Swimlanes({ lanes, end, now, still, tick }: Props): ReactNode {
  const { ref, width } = useElementSize();
  const hatch = useId();
  const x = scaleLinear([0, end], [0, width]).clamp(true);
  const marks = ticks(end, width / TICK_SPACING);
  const chartNames = [...new Set(lanes.flatMap(({ bars }) => bars.flatMap(({ labels }) => labels[0] ?? [])))];
  return (
    <div
      className={classes.chart}
      data-still={still || undefined}
      data-with-status={lanes.some((lane) => lane.status) || undefined}
    >
      <ul className={classes.lanes}>
        {lanes.map((lane) => (
          <li key={lane.key} className={classes.row} aria-label={lane.name}>
            <div className={classes.name}>
              {lane.name} <span>{lane.note}</span>
            </div>
            <svg
              className={classes.track}
              height={HEIGHT}
              role="img"
              aria-label={
                lane.bars
                  .slice(-20)
                  .map((bar) => bar.description)
                  .join("; ") || "Nothing happened in this period"
              }
            >
              {width > 0 && (
                <>
                  {marks.map((mark) => (
                    <rect
                      key={mark}
                      className={classes.grid}
                      x={Math.min(x(mark), width - 1)}
                      width={1}
                      height={HEIGHT}
                    />
                  ))}
                  {lane.bars.map((bar) => (
                    <BarShape key={bar.key} bar={bar} x={x} hatch={hatch} chartNames={chartNames} />
                  ))}
                  {now !== undefined && <rect className={classes.now} x={x(now)} width={1.5} height={HEIGHT} />}
                </>
              )}
            </svg>
            <div className={classes.status}>{lane.status}</div>
          </li>
        ))}
      </ul>
      <div className={classes.row}>
        <div ref={ref} className={classes.track}>
          <svg className={classes.axis} height={20} aria-hidden="true">
            <pattern id={hatch} width={6} height={6} patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
              <rect className={classes.hatch} width={2} height={6} />
            </pattern>
            {marks.map((mark) => (
              <text
                key={mark}
                x={x(mark)}
                y={14}
                textAnchor={mark === 0 ? "start" : x(mark) > width - 24 ? "end" : "middle"}
              >
                {tick ? tick(mark) : tickLabel(mark, end)}
              </text>
            ))}
          </svg>
        </div>
      </div>
    </div>
  );
}

import { Button, Paper, Stack, Text } from "@mantine/core";
import { useBlocker } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import type { Edits } from "@/features/changes/Differences";
import { useServer } from "@/features/servers/useServer";
import { plural } from "@/lib/format";
import { Panel } from "@/ui/Panel";
import { type SettingField, SettingRow, typingError } from "./SettingRow";
import classes from "./SettingsForm.module.css";
import { useDrafts } from "./useDrafts";

interface Props {
  fields: SettingField[];
  /** Maps each group to its heading, in the order in which they are shown. */
  groups: Record<string, string>;
  /** The heading of the column of inputs. */
  inputHeading: string;
  /** A hidden field keeps its draft. */
  isShown?: (field: SettingField) => boolean;
  /** Without a table, the fields are the server's settings. */
  tableId?: string;
  disabled: boolean;
  renderReview: (props: { edits: Edits; onClose: () => void; onApplied: () => void }) => ReactNode;
}

/** Lists settings with the values in force, and collects edits until the user reviews them. */
export function SettingsForm(props: Props): ReactNode {
  const { fields, groups, inputHeading, isShown = () => true, tableId, disabled, renderReview } = props;
  const [isReviewing, setIsReviewing] = useState(false);
  const drafts = useDrafts(Object.fromEntries(fields.map(({ name, stored }) => [name, stored])));
  const editCount = Object.keys(drafts.edits).length;
  const invalid = fields.find((field) => typingError(field, drafts.texts[field.name]));
  const canReview = editCount > 0 && !invalid;
  useBlocker({
    disabled: editCount === 0,
    shouldBlockFn: ({ current, next }) =>
      next.pathname !== current.pathname && !window.confirm("Discard the settings that you have not applied?"),
  });
  const discard = (): void => {
    drafts.discard();
    setIsReviewing(false);
  };
  const isOutdated = ["down", "stale", "degraded"].includes(useServer().state);
  const headings = (
    <div className={classes.headings} aria-hidden="true">
      <span>{isOutdated ? "Last seen" : "In force"}</span>
      <span>{inputHeading}</span>
    </div>
  );
  return (
    <Stack
      onKeyDown={({ key, target }) => {
        // React also delivers the keys that are pressed in a dialog that one of the rows has opened.
        const isInField = target instanceof HTMLInputElement && !target.closest("[role=dialog]");
        if (key === "Enter" && isInField && canReview) setIsReviewing(true);
      }}
    >
      {Object.entries(groups).map(([group, title]) => {
        const shown = fields.filter((field) => field.group === group && isShown(field));
        return (
          shown.length > 0 && (
            <Panel key={group} title={title} flush aside={headings}>
              {shown.map((field) => (
                <SettingRow
                  key={field.name}
                  field={field}
                  tableId={tableId}
                  draft={drafts.texts[field.name]}
                  disabled={disabled}
                  onChange={(text) => drafts.setDraft(field.name, text)}
                />
              ))}
            </Panel>
          )
        );
      })}
      {editCount > 0 && (
        <Paper withBorder shadow="md" p="sm" className={classes.bar}>
          <Text size="sm" fw={500} flex={1} miw={0} style={{ overflowWrap: "anywhere" }}>
            {invalid ? `Correct ${invalid.name} first.` : `${plural(editCount, "change")} not applied yet`}
          </Text>
          <Button variant="default" onClick={discard}>
            Discard
          </Button>
          <Button disabled={!canReview} onClick={() => setIsReviewing(true)}>
            Review
          </Button>
        </Paper>
      )}
      {isReviewing && renderReview({ edits: drafts.edits, onClose: () => setIsReviewing(false), onApplied: discard })}
    </Stack>
  );
}

import {
  Button,
  Checkbox,
  type CheckboxProps,
  NativeSelect,
  type NativeSelectProps,
  PasswordInput,
  Stack,
  TextInput,
  type TextInputProps,
} from "@mantine/core";
import { IconChevronDown, IconChevronRight } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import { SectionContext, useFieldError } from "./formState";

interface FieldProps<Value> {
  /** The field's path in the request's body, joined by dots. The API's errors for that path appear under the field. */
  name: string;
  label: string;
  value: Value;
  onChange: (value: Value) => void;
}

type Props<Value, InputProps> = FieldProps<Value> & Omit<InputProps, keyof FieldProps<Value>>;

interface TextProps extends Props<string, TextInputProps> {
  /** Hides the text, with a button that reveals it. */
  secret?: boolean;
  /** Leaves the label to screen readers and to the dialog's messages. */
  hideLabel?: boolean;
}

export function TextField({ name, label, value, onChange, secret, hideLabel, ...rest }: TextProps): ReactNode {
  const isMissing = rest.required && !(secret ? value : value.trim());
  const error = useFieldError({ name, label, value, isMissing });
  const Input = secret ? (PasswordInput as typeof TextInput) : TextInput;
  return (
    <Input
      {...(hideLabel ? { "aria-label": label } : { label })}
      autoComplete="off"
      withAsterisk={false}
      value={value}
      error={error}
      onChange={(event) => onChange(event.currentTarget.value)}
      {...rest}
    />
  );
}

export type Choices<Value> = readonly (readonly [value: Value, label: string])[];

export function SelectField<const Value extends string | number | boolean | null | undefined>({
  name,
  label,
  value,
  onChange,
  choices,
  ...rest
}: Props<Value, NativeSelectProps> & { choices: Choices<Value> }): ReactNode {
  return (
    <NativeSelect
      label={label}
      data={choices.map(([choice, text]) => ({ value: String(choice ?? ""), label: text }))}
      value={String(value ?? "")}
      error={useFieldError({ name, label, value })}
      onChange={({ currentTarget: { selectedIndex } }) => {
        const choice = choices[selectedIndex];
        if (choice) onChange(choice[0]);
      }}
      {...rest}
    />
  );
}

/** The choices of a select, from the label of each value. */
export const choicesOf = <Value extends string>(labels: Record<Value, string>): Choices<Value> =>
  Object.entries(labels) as [Value, string][];

export function CheckField({ name, label, value, onChange, ...rest }: Props<boolean, CheckboxProps>): ReactNode {
  return (
    <Checkbox
      label={label}
      checked={value}
      error={useFieldError({ name, label, value })}
      onChange={(event) => onChange(event.currentTarget.checked)}
      {...rest}
    />
  );
}

interface SectionProps {
  title: string;
  initiallyOpen: boolean;
  children: ReactNode;
}

/** The fields stay mounted while they are hidden, so that they keep their text and their errors. */
export function CollapsibleSection({ title, initiallyOpen, children }: SectionProps): ReactNode {
  const [isOpen, setOpen] = useState(initiallyOpen);
  return (
    <SectionContext value={title}>
      <Button
        variant="transparent"
        c="var(--mantine-color-anchor)"
        size="compact-sm"
        px={0}
        style={{ alignSelf: "flex-start" }}
        leftSection={isOpen ? <IconChevronDown size={15} /> : <IconChevronRight size={15} />}
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        {title}
      </Button>
      <Stack gap="sm" display={isOpen ? undefined : "none"}>
        {children}
      </Stack>
    </SectionContext>
  );
}

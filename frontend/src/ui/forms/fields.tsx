import {
  Button,
  Checkbox,
  type CheckboxProps,
  PasswordInput,
  Stack,
  TextInput,
  type TextInputProps,
} from "@mantine/core";
import { IconChevronDown, IconChevronRight } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import { SectionContext, useFieldError } from "./formState";
import { type Choice, Select, type SelectProps } from "./Select";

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

export function SelectField<const Value extends Choice>(props: Props<Value, SelectProps<Value>>): ReactNode {
  const { name, label, value, ...rest } = props;
  return <Select label={label} value={value} error={useFieldError({ name, label, value })} {...rest} />;
}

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

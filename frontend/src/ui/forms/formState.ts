/** Each field reports its state to the dialog around it, and receives from it the errors that the API returned. */
import { createContext, use, useCallback, useId, useLayoutEffect, useMemo, useState } from "react";
import { type FieldError, problemOf } from "@/lib/problem";

interface FieldStatus {
  name: string;
  /** The field's label in quotes, with its section if that can be collapsed. */
  title: string;
  /** `refused` means that the API returned an error for the value. */
  state: "valid" | "empty" | "invalid" | "refused";
}

interface Form {
  errors: FieldError[] | undefined;
  report: (id: string, status: FieldStatus | null) => void;
}

export const FormContext = createContext<Form>({ errors: undefined, report: () => {} });
export const SectionContext = createContext<string | null>(null);

const belongsTo = (name: string, { path }: FieldError): boolean => `${path.join(".")}.`.startsWith(`${name}.`);

export function useForm(error: unknown) {
  const { errors } = problemOf(error);
  const [statusById, setStatusById] = useState<Record<string, FieldStatus | null>>({});
  const report = useCallback<Form["report"]>((id, status) => setStatusById((all) => ({ ...all, [id]: status })), []);
  const fields = Object.values(statusById).filter((status) => status !== null);
  const first = (wanted: FieldStatus["state"]) => fields.find(({ state }) => state === wanted);
  const [invalid, empty, refused] = [first("invalid"), first("empty"), first("refused")];
  return {
    context: useMemo(() => ({ errors, report }), [errors, report]),
    whyIncomplete: (invalid && `Correct ${invalid.title}.`) ?? (empty && `Fill in ${empty.title}.`),
    /** This does not disable the submit button, since the same value may be accepted on a second try. */
    refusalNote: refused && `Correct ${refused.title}.`,
    errorsWithoutField: errors?.filter((fieldError) => !fields.some(({ name }) => belongsTo(name, fieldError))),
  };
}

interface Field {
  /** The field's path in the request's body, joined by dots, such as "receiver.url". */
  name: string;
  label: string;
  value: unknown;
  isMissing?: boolean;
  /** Why the form itself cannot accept the value. */
  error?: string | null;
}

/** Returns the message to show under the field. An error from the API is shown until the value is edited. */
export function useFieldError({ name, label, value, isMissing, error }: Field): string | undefined {
  const { errors, report } = use(FormContext);
  const section = use(SectionContext);
  const id = useId();
  const [refused, setRefused] = useState({ errors, value });
  if (refused.errors !== errors) setRefused({ errors, value });
  const refusal = refused.value === value ? errors?.find((candidate) => belongsTo(name, candidate)) : undefined;

  let state: FieldStatus["state"] = "valid";
  if (refusal) state = "refused";
  if (isMissing) state = "empty";
  if (error) state = "invalid";
  const title = section ? `“${label}” under ${section}` : `“${label}”`;
  useLayoutEffect(() => {
    report(id, { name, title, state });
    return () => report(id, null);
  }, [report, id, name, title, state]);
  return error ?? refusal?.message;
}

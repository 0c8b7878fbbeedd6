export interface FieldError {
  /** The keys and list positions that lead to the field in the request's body. */
  path: (string | number)[];
  message: string;
}

/** An error response of the API (RFC 9457). */
export interface Problem {
  detail: string;
  hint: string | null;
  status?: number;
  errors?: FieldError[];
  /** The job that stands in the way of the request, if there is one. */
  job_id?: string | null;
}

const NO_ANSWER: Problem = {
  detail: "The console did not answer.",
  hint: "Check that pgvac is running, then try again.",
};

/** Anything that is not the API's own error, such as a network failure or a proxy's page, counts as no answer. */
export const problemOf = (error: unknown): Problem =>
  typeof error === "object" && error !== null && "detail" in error ? (error as Problem) : NO_ANSWER;

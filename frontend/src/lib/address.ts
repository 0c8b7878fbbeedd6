/** The sub-path that the console is served under, with no slash at the end. */
export const BASE = new URL(document.baseURI).pathname.replace(/\/$/, "");

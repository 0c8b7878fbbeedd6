import { BASE } from "@/lib/address";
import type { Schemas } from "./client";

/**
 * Uses XMLHttpRequest, since fetch does not report upload progress. The console reads the file only as fast as it
 * imports it, so this is the import's progress too.
 */
export function uploadLog(
  serverId: string,
  file: File,
  options: { time_zone: string; encoding: string },
  onProgress: (sentBytes: number) => void,
  signal: AbortSignal,
): Promise<Schemas["LogResult"]> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const query = new URLSearchParams(Object.entries({ ...options, name: file.name }).filter(([, value]) => value));
    request.open("POST", `${BASE}/api/v1/servers/${encodeURIComponent(serverId)}/logs?${query}`);
    request.setRequestHeader("X-Requested-With", "pgvac");
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.responseType = "json";
    request.upload.onprogress = ({ loaded }) => onProgress(loaded);
    request.onloadend = () => (request.status === 200 ? resolve(request.response) : reject(request.response ?? {}));
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}

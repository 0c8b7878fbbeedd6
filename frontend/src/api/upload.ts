import { BASE } from "@/lib/address";
import type { Schemas } from "./client";

/** Through XMLHttpRequest, since fetch does not tell how much has been sent. The console reads as fast as it imports. */
export function uploadLog(
  serverId: string,
  file: File,
  timezone: string,
  onProgress: (sentBytes: number) => void,
  signal: AbortSignal,
): Promise<Schemas["LogResult"]> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const query = timezone ? `?${new URLSearchParams({ time_zone: timezone })}` : "";
    request.open("POST", `${BASE}/api/v1/servers/${encodeURIComponent(serverId)}/logs${query}`);
    request.setRequestHeader("X-Requested-With", "pgvac");
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.responseType = "json";
    request.upload.onprogress = ({ loaded }) => onProgress(loaded);
    request.onloadend = () => (request.status === 200 ? resolve(request.response) : reject(request.response ?? {}));
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}

import { useNavigate } from "@tanstack/react-router";
import { useState } from "react";
import { http, type Schemas, unwrap } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";

const PATH = "/api/v1/servers/{server_id}/jobs";

type NewJob = Schemas["NewJob"];

/** Returns the two requests of a dialog that starts a job. Starting one leads to its page. */
export function useStartJob() {
  const serverId = useServerId();
  const navigate = useNavigate();
  // Pressing Start again after a lost response must not start a second job.
  const [idempotencyKey] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const path = { server_id: serverId };
  return {
    loadPreview: (body: NewJob) => unwrap(http.POST(`${PATH}/preview`, { params: { path }, body })),
    apply: async (request: NewJob, { seen }: Schemas["JobPreview"], confirmation: string): Promise<void> => {
      const params = { path, header: { "idempotency-key": idempotencyKey } };
      const body = { ...request, seen, confirm: confirmation || undefined };
      const job = await unwrap(http.POST(PATH, { params, body }));
      await navigate({ to: "/servers/$serverId/jobs/$jobId", params: { serverId, jobId: job.id } });
    },
  };
}

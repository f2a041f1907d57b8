import { readFileSync } from 'node:fs';

export interface AuditedWrite {
  /** An apply is a `patch`. */
  verb: 'create' | 'update' | 'patch' | 'delete' | 'deletecollection';
  /** `admin` for the test kubeconfig, `controller-manager` for Kubernetes' own controllers. */
  user: string;
  userAgent: string;
  uri: string;
  dryRun: boolean;
  group: string;
  resource: string;
  subresource: string;
  namespace: string;
  name: string;
  status: number;
  /** Timestamps in microseconds, which sort as text. */
  received: string;
  answered: string;
}

/** The log only grows, and tests read it often. */
const parsed = new Map<string, AuditedWrite[]>();

/**
 * Every mutating request so far, refused ones too, in the order received. The server logs a request just after it
 * answers, so poll for the last one that you expect.
 */
export function readAuditLog(path: string): AuditedWrite[] {
  // What follows the last line break is still being written.
  const lines = readFileSync(path, 'utf8').split('\n').slice(0, -1);
  const known = parsed.get(path) ?? [];
  const fresh = lines.slice(known.length).map((line): AuditedWrite => {
    const event = JSON.parse(line);
    const { apiGroup = '', resource = '', subresource = '', namespace = '', name = '' } = event.objectRef ?? {};
    return {
      verb: event.verb,
      user: event.user.username,
      userAgent: event.userAgent,
      uri: event.requestURI,
      dryRun: event.requestURI.includes('dryRun='),
      group: apiGroup,
      resource,
      subresource,
      namespace,
      name,
      status: event.responseStatus?.code,
      received: event.requestReceivedTimestamp,
      answered: event.stageTimestamp,
    };
  });
  parsed.set(path, known.concat(fresh));
  return parsed.get(path)!.toSorted((a, b) => (a.received < b.received ? -1 : Number(a.received > b.received)));
}

/** Formats a time as Kubernetes does: RFC 3339, in whole seconds. */
export function formatTimestamp(milliseconds: number): string {
  return `${new Date(milliseconds).toISOString().slice(0, 19)}Z`;
}

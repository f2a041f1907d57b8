const LONGEST_COMPLAINT = 400;

/** The gist of an error. Kustomize goes on to print whole objects, which may be Secrets. */
export function complaintIn(stderr: string): string {
  const start = Math.max(0, stderr.search(/^(error|fatal):/im));
  const [paragraph = ''] = stderr
    .slice(start)
    .split(/\n\s*\n|\{"|map\[|map\[string\]|\[\]interface|\n\s*(?:apiVersion|data|stringData):|patch: "/);
  const gist = paragraph
    .replace(/^(error|fatal): /i, '')
    .replace(/`[^`]*`/g, '`...`')
    .replace(/\/\/[^/@\s]+@/g, '//');
  return gist.replace(/\s+/g, ' ').trim().slice(0, LONGEST_COMPLAINT).replace(/\.$/, '');
}

import { readStream } from '../files/files.ts';

const LONGEST_DOWNLOAD = 120_000;

export function get(url: string | URL, headers?: Record<string, string>): Promise<Response> {
  return fetch(url, { headers, signal: AbortSignal.timeout(LONGEST_DOWNLOAD) });
}

export async function bodyOf(response: Response): Promise<Buffer> {
  if (response.ok && response.body) return readStream(response.body, 'it is too large');
  await response.body?.cancel();
  throw new Error(`the server answered ${response.status}`);
}

/** A registry on this machine is spoken to without TLS, as Docker does. */
export function isLoopback(registry: string): boolean {
  return /^(localhost|127\.0\.0\.1|\[::1\])[:/]/.test(registry);
}

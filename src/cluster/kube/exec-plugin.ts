import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { listAt, recordAt, textAt, toJsonText, valueAt, type JsonObject } from '../../model/json.ts';
import type { ClientCertificate } from './endpoint.ts';
import { codeOf, type KubeconfigEntry } from './kubeconfig.ts';
import { jsonIn } from './status.ts';

export interface IssuedCredential extends ClientCertificate {
  readonly authorization?: string;
  readonly expires: number;
}

let prompting = 0;

/** Whether a plugin has the terminal, so that nothing may be drawn over its prompt. */
export function isPluginPrompting(): boolean {
  return prompting > 0;
}

export async function runExecPlugin(
  user: KubeconfigEntry,
  cluster: KubeconfigEntry,
  signal: AbortSignal,
): Promise<IssuedCredential> {
  const command = user.text('exec', 'command');
  if (!command) throw user.problem('exec.command is missing');
  const env: NodeJS.ProcessEnv = { ...process.env };
  for (const each of listAt(user.fields, 'exec', 'env')) env[textAt(each, 'name') ?? ''] = textAt(each, 'value');
  const interactive = isInteractive(user);
  env.KUBERNETES_EXEC_INFO = execInfo(user, cluster, interactive);
  const program = basename(command) === command ? command : user.locate(command);
  const args = listAt(user.fields, 'exec', 'args').map(String);
  // Plugins print prompts, login links and their reasons for failing on standard error.
  const child = spawn(program, args, { env, signal, stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'] });
  if (interactive) prompting++;
  const [stdout, [code]] = await Promise.all([text(child.stdout), once(child, 'close') as Promise<[number | null]>])
    .catch((error: unknown) => {
      const hint = user.text('exec', 'installHint');
      const fault = codeOf(error) === 'ENOENT' ? `was not found${hint ? `. ${hint}` : ''}` : 'failed';
      throw user.problem(`the credential plugin ${command} ${fault}`);
    })
    .finally(() => interactive && prompting--);
  if (code !== 0) throw user.problem(`the credential plugin ${command} failed`);
  const status = recordAt(jsonIn(stdout), 'status');
  const token = textAt(status, 'token');
  const cert = textAt(status, 'clientCertificateData');
  if (!token && !cert) throw user.problem(`the credential plugin ${command} printed no ExecCredential`);
  return {
    authorization: token && `Bearer ${token}`,
    ...(cert && { cert, key: textAt(status, 'clientKeyData') }),
    expires: Date.parse(textAt(status, 'expirationTimestamp') ?? '') || Infinity,
  };
}

function isInteractive(user: KubeconfigEntry): boolean {
  const mode = user.text('exec', 'interactiveMode') ?? 'IfAvailable';
  if (!['Never', 'IfAvailable', 'Always'].includes(mode)) {
    throw user.problem('exec.interactiveMode must be Never, IfAvailable or Always');
  }
  if (mode === 'Always' && !isatty(0)) {
    throw user.problem('exec.interactiveMode is Always, and standard input is not a terminal');
  }
  return mode !== 'Never' && isatty(0);
}

function execInfo(user: KubeconfigEntry, cluster: KubeconfigEntry, interactive: boolean): string {
  const spec: JsonObject = { interactive };
  if (valueAt(user.fields, 'exec', 'provideClusterInfo') === true) {
    const ca = cluster.content('certificate-authority');
    const extension = listAt(cluster.fields, 'extensions').find(
      (each) => textAt(each, 'name') === 'client.authentication.k8s.io/exec',
    );
    spec.cluster = {
      server: cluster.text('server'),
      'tls-server-name': cluster.text('tls-server-name'),
      'insecure-skip-tls-verify': cluster.fields['insecure-skip-tls-verify'],
      'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
      'proxy-url': cluster.text('proxy-url'),
      config: valueAt(extension, 'extension'),
    };
  }
  return toJsonText({ apiVersion: user.text('exec', 'apiVersion'), kind: 'ExecCredential', spec });
}

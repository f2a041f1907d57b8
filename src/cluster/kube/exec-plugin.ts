import { spawn, type SpawnOptions } from 'node:child_process';
import { basename } from 'node:path';
import { ExecAuth } from '@kubernetes/client-node/dist/exec_auth.js';
import { listAt, recordAt, textAt, toJsonText, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import { codeOf, type KubeconfigEntry } from './kubeconfig.ts';
// The package's index and its KubeConfig class load the whole generated API, which takes over a second.

export interface ClientCertificate {
  readonly cert?: string;
  readonly key?: string;
}

export interface IssuedCredential extends ClientCertificate {
  readonly authorization?: string;
  readonly expires: number;
}

/** The undeclared members of ExecAuth. Its public method hides the expiry and the plugin's prompts. */
interface Runner {
  execFn: (command: string, args: string[], options: SpawnOptions) => unknown;
  getCredential(user: { name: string; exec: JsonObject }): Promise<Json>;
}

export async function runExecPlugin(
  user: KubeconfigEntry,
  cluster: KubeconfigEntry,
  signal: AbortSignal,
): Promise<IssuedCredential> {
  const command = user.text('exec', 'command');
  if (!command) throw user.problem('exec.command is missing');
  const runner = new ExecAuth() as unknown as Runner;
  runner.execFn = (program, args, options) => {
    const child = spawn(program, args, { ...options, signal, stdio: ['ignore', 'pipe', 'pipe'] });
    // Plugins print login links and their reasons for failing here.
    child.stderr.on('data', (text: string) => process.stderr.write(text));
    return child;
  };
  const exec = {
    command: basename(command) === command ? command : user.locate(command),
    args: [...listAt(user.fields, 'exec', 'args')],
    env: [...listAt(user.fields, 'exec', 'env'), { name: 'KUBERNETES_EXEC_INFO', value: execInfo(user, cluster) }],
  };
  const answer = await runner.getCredential({ name: 'user', exec }).catch((error: unknown) => {
    // These errors quote the plugin's output, so they are not passed on.
    if (error instanceof SyntaxError) return null;
    const hint = user.text('exec', 'installHint');
    const fault = codeOf(error) === 'ENOENT' ? `was not found${hint ? `. ${hint}` : ''}` : 'failed';
    throw user.problem(`the credential plugin ${command} ${fault}`);
  });
  const status = recordAt(answer, 'status');
  const token = textAt(status, 'token');
  const cert = textAt(status, 'clientCertificateData');
  if (!token && !cert) throw user.problem(`the credential plugin ${command} printed no ExecCredential`);
  return {
    authorization: token && `Bearer ${token}`,
    ...(cert && { cert, key: textAt(status, 'clientKeyData') }),
    expires: Date.parse(textAt(status, 'expirationTimestamp') ?? '') || Infinity,
  };
}

function execInfo(user: KubeconfigEntry, cluster: KubeconfigEntry): string {
  const spec: JsonObject = { interactive: false };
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

/** The order of a login's steps. Nothing that the server has refused is sent again, since that locks accounts. */
import ssh2, {
  type AnyAuthMethod,
  type ParsedKey,
  type SignCallback,
  type SigningRequestOptions,
} from 'ssh2';
import { AnnealError, failure } from '../../system/errors.ts';
import type { Handshake } from './handshake.ts';
import { identitiesFor, type Identity } from './keys.ts';
import { newQuestion, type Question } from './questions.ts';
import type { Target } from './target.ts';

/** The server's answer to a step that did not end the login. */
export interface Reply {
  methods: string[];
  /** The step was right, and another factor is needed. */
  partial: boolean;
}

export function loginRefused(login: string, detail: string): Error {
  return failure(
    'login-refused',
    `${login} refused the login${detail}.`,
    'Check the user and the key or password, then log in again. If plain ssh gets in, set "system_ssh".',
  );
}

/** As an agent, a key is offered first and signs only if the server accepts it. */
class SingleKey extends ssh2.BaseAgent<ParsedKey> {
  signed = false;
  private readonly key: ParsedKey;
  private readonly identity: Identity;
  private readonly fail: (error: Error) => void;

  constructor(key: ParsedKey, identity: Identity, fail: (error: Error) => void) {
    super();
    [this.key, this.identity, this.fail] = [key, identity, fail];
  }

  getIdentities(done: (error: null, keys: ParsedKey[]) => void): void {
    done(null, [this.key]);
  }

  sign(_: ParsedKey, data: Buffer, options: SigningRequestOptions | SignCallback, done?: SignCallback): void {
    this.identity
      .sign(data, options as SigningRequestOptions)
      .then(
        (signature) => {
          this.signed = true;
          done?.(null, signature);
        },
        (error: Error) => (error instanceof AnnealError ? this.fail(error) : done?.(error)),
      )
      .catch(this.fail);
  }
}

/** Yields each step and is given the reply. It throws when none is left; after a success it is not resumed. */
export async function* loginSteps(
  target: Target,
  { inquire, expectPerson, fail }: Handshake,
): AsyncGenerator<AnyAuthMethod, never, Reply> {
  const { user: username, alias } = target;
  const login = `${username}@${alias}`;
  const title = `Log in to ${login}`;
  const ask = async (text: string, fields: Question['fields']) =>
    (await inquire(newQuestion(title, text, fields))) ?? [];

  let reply = yield { type: 'none', username };
  const identities = await identitiesFor(target, inquire);
  const hadKeys = identities.length > 0;
  let interactionIsIdle = false;
  const isLeft = (method: string) =>
    reply.methods.includes(method) &&
    (method === 'publickey' ? identities.length > 0 : method === 'password' || !interactionIsIdle);

  for (let method; (method = target.methods.find(isLeft));) {
    if (method === 'publickey') {
      const identity = identities.shift() as Identity;
      const agent = new SingleKey(await identity.key(), identity, fail);
      yield { type: 'agent', username, agent };
      // ssh2 drops the reply to an agent's key, so what the server wants next has to be asked for.
      if (agent.signed) reply = yield { type: 'none', username };
    } else if (method === 'password') {
      const [password = ''] = await ask('', [{ label: 'Password', secret: true }]);
      reply = yield { type: 'password', username, password };
      if (!reply.partial) throw loginRefused(login, ': it did not accept the password');
    } else {
      let asked = false;
      expectPerson();
      reply = yield {
        type: 'keyboard-interactive',
        username,
        prompt(name, instructions, _, prompts, finish) {
          asked = true;
          const fields = prompts.map(({ prompt, echo }) => ({
            label: prompt.replace(/:?\s*$/, ''),
            secret: !echo,
          }));
          ask(`${name}\n${instructions}`.trim(), fields).then(finish).catch(fail);
        },
      };
      if (asked && !reply.partial) throw loginRefused(login, ': it did not accept the answers');
      interactionIsIdle = !asked;
    }
  }
  const keys = hadKeys ? 'it accepted none of your keys' : 'you have no key for it';
  const wanted = `it asks for ${reply.methods.join(' or ')}`;
  throw loginRefused(login, `: ${reply.methods.includes('publickey') ? keys : wanted}`);
}

import { KeyRound } from "lucide-react";
import { type ReactElement, useEffect, useState } from "react";
import { signIn, useSession } from "../connection/session.ts";
import { useLink } from "../connection/socket.ts";
import { Button } from "../ui/button.tsx";
import { Fields, type Values } from "../ui/fields.tsx";
import { Form } from "../ui/form.tsx";
import { Empty, Failure, Loading } from "../ui/states.tsx";
import { t } from "../words/index.ts";

/** Takes the token out of the address bar and the history. */
const leave = (): void => location.replace("#inbox");

export function SignIn({ token }: { token: string | undefined }): ReactElement {
  const [values, setValues] = useState<Values>({});
  const [error, setError] = useState<unknown>(null);
  const hasCredential = useSession(({ credential }) => credential !== null);
  const isOnline = useLink(({ state }) => state === "online");
  useEffect(() => {
    // A browser that is still signed in ignores the link, so that it does not become a second device. If it was
    // revoked, its credential will be cleared and this runs again.
    if (token && hasCredential && isOnline) leave();
    else if (token && !hasCredential) void signIn(token).catch(setError).finally(leave);
  }, [token, hasCredential, isOnline]);
  if (token) return <Loading />;
  return (
    <main className="sign-in">
      <h1>Cockpit</h1>
      <Empty
        icon={KeyRound}
        title={t("Sign in")}
        text={t("Run `cockpit web` on the computer where Cockpit runs. Open its link, or paste it here.")}
      />
      {error !== null && <Failure error={error} />}
      <Form
        className="stack"
        submit={() => {
          setError(null);
          return signIn(values.link?.trim().split("/").at(-1) ?? "");
        }}
      >
        <Fields
          fields={[{ name: "link", label: t("Sign-in link"), required: true, isCode: true }]}
          values={values}
          onChange={setValues}
        />
        <Button type="submit" look="primary">
          {t("Sign in")}
        </Button>
      </Form>
    </main>
  );
}

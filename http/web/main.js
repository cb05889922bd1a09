/** Finds the chatbot, gets the learner in, and starts the chat. */

import { Api, getChatbot, listChatbots } from "./api.js";
import { Chat } from "./chat.js";
import { glyph } from "./dom.js";
import { askForCode, showChooser, showObstacle } from "./gate.js";
import { explainRefusal } from "./wording.js";

const SIGN_IN = "This tutor is for signed-in learners. Sign in to your course site and open it from there.";

/** Null when the learner has been given a choice. */
async function findChatbot() {
  const name = new URLSearchParams(location.search).get("chatbot");
  for (;;) {
    try {
      if (name) return await getChatbot(name);
      const chatbots = await listChatbots();
      if (chatbots.length === 1) return chatbots[0];
      if (chatbots.length) return showChooser(chatbots) ?? null;
      await showObstacle("Sign in first", SIGN_IN);
    } catch (error) {
      await (error.status === 404
        ? showObstacle("No such tutor", "Check the address, or ask your teacher for the link.")
        : showObstacle("The tutor is not available", explainRefusal(error)));
    }
  }
}

/** The learner's conversations. A 401 from here means a wrong class code or sign-in. */
async function conversationsOf(api) {
  try {
    if (api.known) return await api.conversations();
  } catch (error) {
    // An anonymous token that the server has forgotten is replaced, if the class code is right.
    if (error.status !== 401 || api.signedIn) throw error;
  }
  try {
    return [await api.newConversation({ asStranger: true })];
  } catch (error) {
    if (error.type !== "paused") throw error;
    api.forgetToken();
    return [];
  }
}

async function enter(api) {
  const coded = api.chatbot.access === "code";
  let problem = null;
  for (;;) {
    if (coded && (problem || !api.code)) api.code = await askForCode(api.chatbot, api.code, problem);
    try {
      return await conversationsOf(api);
    } catch (error) {
      problem = null;
      if (error.status !== 401) await showObstacle("The tutor is not available", explainRefusal(error));
      else if (coded) problem = "That code is not right. Check it, or ask your teacher for the current one.";
      else await showObstacle("Sign in first", api.token ? explainRefusal(error) : SIGN_IN);
    }
  }
}

for (const element of document.querySelectorAll("[data-icon]")) element.prepend(glyph(element.dataset.icon));

const chatbot = await findChatbot();
if (chatbot) {
  const api = new Api(chatbot);
  await new Chat(api, () => enter(api)).start();
}

from copilot.llm.conversation import CutOff as CutOff

"""Evidence review: could what a solver saw have determined the answer that it gave?"""
